// Simplifies, reorders, clusters, rasterises and encodes a bumpy torus.
#include <math.h>
#include <stdio.h>

#include "meshoptimizer.h"

constexpr unsigned SIDE = 96, VERTICES = SIDE * SIDE, INDICES = VERTICES * 6;
static float positions[VERTICES][3], decoded[VERTICES][3];
static unsigned indices[INDICES], result[INDICES], cluster_vertices[INDICES];
static unsigned char bytes[INDICES * 8];
static meshopt_Meshlet clusters[INDICES / 3];

static void report(const char *what, const void *data, size_t size) {
    unsigned sum = 0;
    for (size_t at = 0; at < size; at++) sum = sum * 31 + static_cast<const unsigned char *>(data)[at];
    printf("%s: %zu bytes, %08x\n", what, size, sum);
}

int main() {
    for (unsigned i = 0; i < VERTICES; i++) {
        unsigned row = i / SIDE, column = i % SIDE, below = (row + 1) % SIDE * SIDE, right = (column + 1) % SIDE;
        float around = row * 6.2831853f / SIDE, across = column * 6.2831853f / SIDE;
        float tube = 1 + 0.2f * sinf(7 * around) * cosf(5 * across), radius = 3 + tube * cosf(across);
        positions[i][0] = radius * cosf(around);
        positions[i][1] = radius * sinf(around);
        positions[i][2] = tube * sinf(across);
        unsigned quad[6] = {i, below + column, below + right, i, below + right, row * SIDE + right};
        for (unsigned corner = 0; corner < 6; corner++) indices[i * 6 + corner] = quad[corner];
    }
    const float *points = positions[0];
    const size_t stride = sizeof positions[0];
    float error;
    size_t count = meshopt_simplify(result, indices, INDICES, points, VERTICES, stride, INDICES / 10, 0.05f, 0, &error);
    report("simplified", result, count * sizeof *result);
    meshopt_optimizeVertexCache(result, indices, INDICES, VERTICES);
    meshopt_optimizeOverdraw(indices, result, INDICES, points, VERTICES, stride, 1.05f);
    printf("overdraw %f\n", meshopt_analyzeOverdraw(indices, INDICES, points, VERTICES, stride).overdraw);
    count = meshopt_buildMeshlets(clusters, cluster_vertices, bytes, indices, INDICES, points, VERTICES, stride, 64, 124, 0.5f);
    report("clusters", clusters, count * sizeof *clusters);
    count = meshopt_encodeIndexBuffer(bytes, sizeof bytes, indices, INDICES);
    report("indices", bytes, count);
    if (meshopt_decodeIndexBuffer(result, INDICES, sizeof *result, bytes, count)) return 1;
    count = meshopt_encodeVertexBuffer(bytes, sizeof bytes, points, VERTICES, stride);
    if (meshopt_decodeVertexBuffer(decoded, VERTICES, stride, bytes, count)) return 1;
    report("vertices", decoded, sizeof decoded);
}
