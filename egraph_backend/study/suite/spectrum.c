// Takes the Fourier transform of a filtered signal, in fixed point.
int printf(const char *, ...);
enum { BITS = 9, N = 1 << BITS, TAPS = 16 };
static short samples[N + TAPS], re[N], im[N], sines[N];

__attribute__((noinline)) void filter(void) {
  for (int i = 0; i < N; i++) {
    int sum = 1 << 14, reversed = 0;
    for (int k = 0; k < TAPS; k++) sum += samples[i + k] * (sines[k * (N / 2 / TAPS)] >> 3);
    for (int bit = 0; bit < BITS; bit++) reversed |= (i >> bit & 1) << (BITS - 1 - bit);
    sum >>= 15;
    re[reversed] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
  }
}

__attribute__((noinline)) void transform(void) {
  for (int half = 1; half < N; half *= 2)
    for (int k = 0; k < half; k++) {
      int angle = k * (N / 2 / half), s = -sines[angle], c = sines[(angle + N / 4) % N];
      for (int i = k; i < N; i += 2 * half) {
        int j = i + half, x = (re[j] * c - im[j] * s) >> 15, y = (re[j] * s + im[j] * c) >> 15;
        re[j] = (re[i] - x) / 2, im[j] = (im[i] - y) / 2;
        re[i] = (re[i] + x) / 2, im[i] = (im[i] + y) / 2;
      }
    }
}

int main(void) {
  for (int i = 0; i < N / 2; i++) sines[i] = i * (N / 2 - i) * 2 - (i == N / 4), sines[i + N / 2] = -sines[i];
  for (int i = 0; i < N + TAPS; i++) samples[i] = sines[5 * i % N] / 2 + sines[61 * i % N] / 3;
  filter(), transform();
  int peak = 0;
  for (int i = 1; i < N / 2; i++)
    if (re[i] * re[i] + im[i] * im[i] > re[peak] * re[peak] + im[peak] * im[peak]) peak = i;
  printf("%d %d %d\n", peak, re[peak], im[peak]);
}
