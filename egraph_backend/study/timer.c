// Linked with --wrap=main, it runs a program again and again, and prints the least time in
// nanoseconds. Each run is a child process, so it finds the program's variables as they start.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_RUNS = 2, NANOSECONDS = 20 * 1000 * 1000 };

int __real_main(int, char **, char **);

static long long start, *took;

static long long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void stop(void) { *took = now() - start; }

int __wrap_main(int argc, char **argv, char **environment) {
  long long least = -1, end = now() + NANOSECONDS;
  took = mmap(0, sizeof *took, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < LEAST_RUNS || now() < end; i++) {
    *took = -1;
    if (fork() == 0) {
      if (!freopen("/dev/null", "w", stdout) || atexit(stop)) _exit(1);
      start = now();
      exit(__real_main(argc, argv, environment));
    }
    if (wait(0) < 0 || *took < 0) return 1;
    if (least < 0 || *took < least) least = *took;
  }
  printf("%lld\n", least);
  return 0;
}
