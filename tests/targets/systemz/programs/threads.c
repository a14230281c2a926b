/* Each kind of address: near, through the table, absent, and thread-local here and elsewhere. */
#include <pthread.h>
#include <stdio.h>

extern int shared_word;
extern int absent __attribute__((weak));
extern __thread int outside;
static __thread long inside[2] = {5, 6};
__thread int exported = 9;

static void *work(void *step) {
  outside += (long)step, inside[(long)step & 1] *= 3, exported -= shared_word++;
  printf("%d %ld %ld %d %d\n", outside, inside[0], inside[1], exported, !&absent);
  return 0;
}

int main(void) {
  pthread_t thread;
  work((void *)1);
  pthread_create(&thread, 0, work, (void *)2);
  pthread_join(thread, 0);
  work((void *)4);
}
