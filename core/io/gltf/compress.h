/* A GLB whose accessors are compressed with EXT_meshopt_compression. */
#pragma once
#include "core/io/gltf/output.h"
#include "core/io/gltf/precision.h"

/* In place of output_finish. There is a precision for each of the document's accessors, and those that the
 * output added stay plain. The bytes are the same on any number of threads. */
status output_finish_compressed(output *out, const accessor_precision *precisions, pool *threads, bytes *glb,
                                error *err);
