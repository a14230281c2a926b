// A plug-in for qemu that counts how often each instruction runs. Its argument is out=FILE.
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
static char *path;

static void on_run(unsigned cpu, void *block) {
  __atomic_fetch_add(&((struct block *)block)->runs, 1, __ATOMIC_RELAXED);
}

static void on_translation(uint64_t id, void *translated) {
  size_t length = qemu_plugin_tb_n_insns(translated);
  struct block *block = calloc(1, sizeof *block + length * sizeof *block->addresses);
  block->length = length;
  for (size_t i = 0; i < length; i++)
    block->addresses[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, i));
  block->next = __atomic_exchange_n(&blocks, block, __ATOMIC_RELAXED);
  qemu_plugin_register_vcpu_tb_exec_cb(translated, on_run, 0, block);
}

static void on_end(uint64_t id, void *unused) {
  FILE *out = fopen(path, "w");
  for (struct block *block = blocks; block; block = block->next)
    for (size_t i = 0; i < block->length; i++)
      fprintf(out, "%ju %ju\n", (uintmax_t)block->addresses[i], (uintmax_t)block->runs);
  fclose(out);
}

int qemu_plugin_install(uint64_t id, void *info, int argc, char **argv) {
  path = strdup(strchr(argv[0], '=') + 1);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_end, NULL);
  return 0;
}
