// A plug-in for qemu that counts how often each instruction runs, and samples the path taken.
// It reads `skipped`, the ranges of addresses to pass over, and writes `counts` and `windows`.
// Distributions ship no header for this interface, so the few functions in use are declared here.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t qemu_plugin_tb_n_insns(void *block);
void *qemu_plugin_tb_get_insn(void *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(void *instruction);
void qemu_plugin_register_vcpu_tb_exec_cb(void *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = VERSION;

struct block {
  struct block *next;
  uint64_t runs;
  size_t length;
  uint64_t addresses[];
};

static struct block *blocks;
static char *folder;
static struct { uintmax_t start, end; } *skipped;
static size_t ranges;

// A window of the first thread's path starts every `stride` instructions. When the table is full,
// every other window is dropped and the stride doubles. So a short run is recorded whole.
enum { WINDOWS = 256, LENGTH = 1000 };
static uint64_t windows[WINDOWS][LENGTH], stride = LENGTH, time, recorded, filled;

static void record(uint64_t address) {
  if (time++ % stride == 0) {
    if (recorded == WINDOWS) {
      for (int i = 1; i < WINDOWS / 2; i++) memcpy(windows[i], windows[2 * i], sizeof *windows);
      recorded /= 2, stride *= 2;
    }
    recorded++, filled = 0;
  }
  if (filled < LENGTH) windows[recorded - 1][filled++] = address;
}

static void on_run(unsigned cpu, void *given) {
  struct block *block = given;
  __atomic_fetch_add(&block->runs, 1, __ATOMIC_RELAXED);
  if (cpu) return;
  if (filled == LENGTH && time % stride && time % stride + block->length <= stride)
    time += block->length;
  else
    for (size_t i = 0; i < block->length; i++) record(block->addresses[i]);
}

static void on_translation(uint64_t id, void *translated) {
  size_t length = qemu_plugin_tb_n_insns(translated);
  uint64_t first = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, 0));
  for (size_t i = 0; i < ranges; i++)
    if (skipped[i].start <= first && first < skipped[i].end) return;
  struct block *block = calloc(1, sizeof *block + length * sizeof *block->addresses);
  block->length = length;
  for (size_t i = 0; i < length; i++)
    block->addresses[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, i));
  block->next = __atomic_exchange_n(&blocks, block, __ATOMIC_RELAXED);
  qemu_plugin_register_vcpu_tb_exec_cb(translated, on_run, 0, block);
}

static FILE *opened(const char *name, const char *mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return fopen(path, mode);
}

static void on_end(uint64_t id, void *unused) {
  FILE *out = opened("counts", "w");
  for (struct block *block = blocks; block; block = block->next)
    for (size_t i = 0; i < block->length; i++)
      fprintf(out, "%ju %ju\n", (uintmax_t)block->addresses[i], (uintmax_t)block->runs);
  fclose(out);
  out = opened("windows", "w");
  for (size_t w = 0; w < recorded; w++) {
    for (size_t i = 0; i < (w + 1 < recorded ? LENGTH : filled); i++)
      fprintf(out, "%jx ", (uintmax_t)windows[w][i]);
    fputc('\n', out);
  }
  fclose(out);
}

int qemu_plugin_install(uint64_t id, void *info, int argc, char **argv) {
  folder = strdup(strchr(argv[0], '=') + 1);
  FILE *in = opened("skipped", "r");
  do skipped = realloc(skipped, ++ranges * sizeof *skipped);
  while (fscanf(in, "%ju %ju", &skipped[ranges - 1].start, &skipped[ranges - 1].end) == 2);
  ranges--;
  fclose(in);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_end, NULL);
  return 0;
}
