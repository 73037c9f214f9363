void use(char *);
long f(long n) { char v[n]; use(v); return n; }
