// flags: -march=armv8.2-a+sve
// refused: SVE and SME are not supported
void scale(float *values, int count) {
#pragma clang loop vectorize_width(4, scalable)
    for (int i = 0; i < count; i++) values[i] *= 3;
}
