// refused: landing pads are not supported
void may_throw();
int guarded() {
    try { may_throw(); } catch (...) { return 1; }
    return 0;
}
