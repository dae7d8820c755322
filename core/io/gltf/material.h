/* Reads what a document's materials do to light. */
#pragma once
#include "core/io/gltf/document.h"

/* Gives the scene one material for each of the document's, and an empty image for each of its images. */
status materials_read(const gltf *doc, scene *out, error *err);
