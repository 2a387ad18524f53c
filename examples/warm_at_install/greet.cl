kernel void greet(void) { printf("Hello\n"); }
