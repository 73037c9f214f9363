long apply(long (*function)(long), long count) {
    long sum = 0;
    while (count--) sum += function(count);
    return sum;
}
