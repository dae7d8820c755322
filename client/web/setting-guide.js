// How the page presents each setting. The server's table says which there are, and checks their values.

/**
 * @typedef {{title: string, help: string, unit?: string, example?: string, accept?: string}} Guide
 *          `accept` lists the endings of the files that it takes.
 */

/** By the section that they stand in. @type {Record<string, Record<string, Guide>>} */
export const SECTIONS = {
    Quality: {
        quality: { title: "Quality", help: "Of shadows. A preview is quick and rough; exact is for a reference." },
        texel_size: { title: "Texel size", unit: "m", example: "0.1", help: "Smaller is sharper, and slower." },
        bounces: { title: "Bounces", example: "0", help: "How many times light is reflected, up to 16." },
        indirect_quality: { title: "Indirect quality", help: "The effort spent on bounces, sky and glow." },
        polish: { title: "Polish", help: "Repairs leaks, seams and faceted shading." },
    },
    "Sun and sky": {
        sun: {
            title: "Sun",
            unit: "°, °, lux",
            example: "120, 40, 50000",
            help: "Adds one: its bearing from −z toward +x, its height, and its light.",
        },
        sun_angle: { title: "Sun angle", unit: "°", example: "0.53", help: "A wider sun has softer shadows." },
        sky: { title: "Sky", unit: "nits", example: "2000, 2500, 3500", help: "An even sky's red, green and blue." },
        sky_image: { title: "Sky image", accept: ".hdr,.exr", help: "An equirectangular .hdr or .exr, in nits." },
        sky_intensity: { title: "Sky intensity", unit: "times", example: "1000", help: "Multiplies the sky image." },
        sky_rotation: { title: "Sky rotation", unit: "°", example: "90", help: "Turns the sky image about +y." },
        sky_group: { title: "Sky group", example: "day", help: "The light group of the sky and its suns." },
    },
    Light: {
        light_radius: { title: "Light radius", unit: "m", example: "0.2", help: "Softens lamps that state none." },
        bounce_scale: { title: "Bounce scale", unit: "times", example: "1.5", help: "Makes surfaces reflect more." },
        emission_scale: { title: "Emission scale", unit: "times", example: "683", help: "Multiplies what glows." },
        lights: {
            title: "Added lights",
            accept: ".json,.ies,.png,.jpg,.jpeg",
            help: "A JSON list of lights, chosen with any profiles and cookies that it names.",
        },
    },
    Scene: {
        scale: { title: "Scale", unit: "m", example: "0.01", help: "The length of one of the file's units." },
        double_sided: { title: "Double-sided", help: "Which side of such a material is lit." },
        detail_lighting: { title: "Detail lighting", help: "Where props keep their light." },
        objects: { title: "Object rules", accept: ".json", help: "A JSON list of rules, by name or material." },
        camera: {
            title: "Camera",
            example: "2, 1.6, 2, 5, 1, 4, 60",
            help: "Bakes only what it sees. A camera's name, or an eye, a target and degrees.",
        },
    },
    Atlas: {
        page_size: { title: "Page size", unit: "texels", example: "4096", help: "The largest side of a page." },
        padding: { title: "Padding", unit: "texels", example: "4", help: "The least gap between two charts." },
        texel_doublings: {
            title: "Texel doublings",
            example: "3",
            help: "How many times a stated texel size may double on open ground.",
        },
        mip_levels: { title: "Mip levels", example: "3", help: "How many keep charts apart, with the page itself." },
        uv: { title: "Own coordinates", help: "What to do with a mesh's second set of UVs." },
        engine_layout: { title: "Engine layout", help: "Lays the atlas out as Godot, Unity and Bevy need it." },
    },
    Output: {
        formats: { title: "Formats", help: "The files to write. The EXR is always written." },
        layers: { title: "Layers", help: "More to bake: the light's direction, and ambient occlusion." },
        ao_distance: { title: "AO distance", unit: "m", example: "0.5", help: "How far off a surface still occludes." },
        probes: { title: "Probes", unit: "m", example: "auto", help: "Light for what moves: auto, or their spacing." },
        strict: { title: "Strict", help: "Fails the bake if it has any warning." },
    },
};

/** @type {Record<string, Guide | undefined>} */
export const GUIDES = Object.assign(Object.create(null), ...Object.values(SECTIONS));

/**
 * The defaults that follow from other settings, as docs/settings.md gives them.
 * @param {Record<string, unknown>} chosen
 */
export function impliedDefaults({ quality, texel_size = "auto", camera }) {
    const isPreview = quality === "preview";
    return {
        ...(isPreview && { indirect_quality: "low", polish: false }),
        ...(isPreview && texel_size === "auto" && { page_size: 1024 }),
        ...(camera ? { bounces: 0 } : {}),
    };
}
