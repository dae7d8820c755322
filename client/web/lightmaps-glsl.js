// Shader functions that are the same in every engine.

// `d` is a texel of a direction layer, `n` the vertex normal, and `tilt` the normal map's normal minus that. D leans
// to the side that was baked, so the other side of a double-sided material is told apart by D · n.
export const RESPONSE_GLSL = `
    float bakedResponse(vec3 d, vec3 n, vec3 tilt) {
        return max(0.0, 1.0 + dot(dot(d, n) < 0.0 ? -d : d, tilt));
    }`;

// `a` to `g` are a sample of the probes. Ramamoorthi and Hanrahan, "An Efficient Representation for Irradiance
// Environment Maps".
export const HARMONICS_GLSL = `
    vec3 harmonicsLux(vec4 a, vec4 b, vec4 c, vec4 d, vec4 e, vec4 f, vec4 g, vec3 n) {
        vec3 lux = 0.886227 * a.xyz
            + 1.023328 * (vec3(a.w, b.xy) * n.y + vec3(b.zw, c.x) * n.z + c.yzw * n.x)
            + 0.858086 * (d.xyz * n.x * n.y + vec3(d.w, e.xy) * n.y * n.z + f.yzw * n.x * n.z)
            + 0.247708 * vec3(e.zw, f.x) * (3.0 * n.z * n.z - 1.0)
            + 0.429043 * g.xyz * (n.x * n.x - n.y * n.y);
        return max(lux, 0.0);
    }`;
