// A stack machine, which counts the steps of Collatz sequences.
int printf(const char *, ...);
enum { PUSH, LOAD, STORE, ADD, MUL, AND, SHIFT, LESS, JUMP, UNLESS, STOP };

__attribute__((noinline)) long interpret(const signed char *code, long *variables) {
  long stack[16], *top = stack;
  for (const signed char *at = code;;) switch (*at++) {
      case PUSH: *++top = *at++; break;
      case LOAD: *++top = variables[*at++]; break;
      case STORE: variables[*at++] = *top--; break;
      case ADD: top--, *top += top[1]; break;
      case MUL: top--, *top *= top[1]; break;
      case AND: top--, *top &= top[1]; break;
      case SHIFT: top--, *top >>= top[1]; break;
      case LESS: top--, *top = *top < top[1]; break;
      case JUMP: at = code + *at; break;
      case UNLESS: at = *top-- ? at + 1 : code + *at; break;
      default: return *top;
    }
}

int main(void) {
  static const signed char collatz[] = {
      /*  0 */ PUSH, 1, LOAD, 0, LESS, UNLESS, 42,
      /*  7 */ LOAD, 1, PUSH, 1, ADD, STORE, 1,
      /* 14 */ LOAD, 0, LOAD, 0, PUSH, 1, AND, UNLESS, 35,
      /* 23 */ PUSH, 3, MUL, PUSH, 1, ADD, PUSH, 0, SHIFT, JUMP, 38, STOP,
      /* 35 */ PUSH, 1, SHIFT,
      /* 38 */ STORE, 0, JUMP, 0,
      /* 42 */ LOAD, 1, STOP};
  long most = 0, best = 0;
  for (long n = 1; n < 80; n++) {
    long variables[] = {n, 0}, steps = interpret(collatz, variables);
    if (steps > most) most = steps, best = n;
  }
  printf("%ld takes %ld steps\n", best, most);
}
