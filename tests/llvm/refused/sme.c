// flags: -march=armv9-a+sme
// refused: 'streaming': SME is not supported
// refused: 'switching': SME is not supported
int streaming(int value) __arm_streaming { return value + 1; }
void elsewhere(void) __arm_streaming;
void switching(void) { elsewhere(); }
