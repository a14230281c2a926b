// The intrinsics of <immintrin.h> that reach the back end as calls, on drawn operands.
#include <immintrin.h>
#include <stdio.h>

static unsigned long state = 88172645463325252;

__attribute__((noinline)) static void show(const char *name, const void *value, int size) {
  printf("%s ", name);
  while (size--) printf("%02x", ((const unsigned char *)value)[size]);
  puts("");
}

#define SHOW(call) { __auto_type r = call; show(#call, &r, sizeof r); }
#define BOTH(name) SHOW(_mm_##name(x, y)) SHOW(_mm256_##name(a, b))
#define FLOATS(name, ...) SHOW(_mm_##name##_ps(f, g, ##__VA_ARGS__)) SHOW(_mm256_##name##_pd(d, e, ##__VA_ARGS__))

__attribute__((noinline)) void integers(__m256i a, __m256i b, __m128i x, __m128i y, int n) {
  BOTH(madd_epi16) BOTH(mulhi_epi16) BOTH(mulhi_epu16) BOTH(avg_epu8) BOTH(sad_epu8)
  BOTH(packs_epi16) BOTH(packs_epi32) BOTH(packus_epi16) BOTH(packus_epi32) BOTH(shuffle_epi8)
  BOTH(maddubs_epi16) BOTH(mulhrs_epi16) BOTH(sign_epi16) BOTH(hadd_epi32) BOTH(hsub_epi16)
  BOTH(mul_epi32) BOTH(mul_epu32) BOTH(sllv_epi32) BOTH(srav_epi32) BOTH(srlv_epi64)
  SHOW(_mm256_srai_epi16(a, n)) SHOW(_mm_slli_epi64(x, n)) SHOW(_mm256_srl_epi32(a, _mm_cvtsi32_si128(n)))
  SHOW(_mm256_movemask_epi8(a)) SHOW(_mm_movemask_epi8(_mm_cmpgt_epi8(x, y)))
  SHOW(_mm256_blendv_epi8(a, b, a)) SHOW(_mm256_permutevar8x32_epi32(a, b))
  SHOW(_mm256_testz_si256(a, ~a)) SHOW(_mm_testc_si128(x, y)) SHOW(_mm256_alignr_epi8(a, b, 5))
}

__attribute__((noinline)) void floats(__m128 f, __m128 g, __m256d d, __m256d e) {
  FLOATS(min) FLOATS(max) FLOATS(hadd) FLOATS(addsub) FLOATS(cmp, _CMP_NLT_UQ)
  SHOW(_mm_round_ps(f, 9)) SHOW(_mm256_ceil_pd(d)) SHOW(_mm_cvtps_epi32(f)) SHOW(_mm256_cvttpd_epi32(d))
  SHOW(_mm_movemask_ps(f)) SHOW(_mm256_blendv_pd(d, e, d)) SHOW(_mm_cvtss_si32(f)) SHOW(_mm_max_ss(f, g))
  SHOW(_mm_fmadd_ps(f, g, f)) SHOW(_mm_cvtpd_epi32(_mm256_castpd256_pd128(d)))
  SHOW(_mm_cvtph_ps(_mm_cvtps_ph(f, 0))) SHOW(_mm_cvtpd_ps(_mm256_castpd256_pd128(d)))
  SHOW(_mm_rcp_ps(f)) SHOW(_mm_rsqrt_ps(f * f)) SHOW(_mm_cmplt_ss(f, g)) SHOW(_mm_comilt_ss(f, g))
  SHOW(_mm_dp_ps(f, g, 0x7B)) SHOW(_mm_insert_ps(f, g, 0x94)) SHOW(_mm_permutevar_ps(f, (__m128i)g))
}

__attribute__((noinline)) void memory(int *table, __m256i a) {
  SHOW(_mm256_i32gather_epi32(table, a & _mm256_set1_epi32(7), 4))
  SHOW(_mm256_maskload_epi32(table, a)) SHOW(_mm_lddqu_si128((__m128i *)table))
  _mm256_maskstore_epi32(table, a, a);
  _mm_stream_si32(table, 5), _mm_sfence();
  SHOW(_mm256_loadu_si256((__m256i *)table))
}

__attribute__((noinline)) void bits(unsigned long long a, unsigned long long b) {
  unsigned long long sum;
  SHOW(_pext_u64(a, b)) SHOW(_pdep_u32(a, b)) SHOW(_bzhi_u64(a, b & 127)) SHOW(_bextr_u64(a, 5, b & 31))
  SHOW(_mm_crc32_u64(a, b)) SHOW(_mm_crc32_u8(a, b)) SHOW(_addcarry_u64(a & 1, a, b, &sum) + sum)
  SHOW(_subborrow_u64(b & 1, a, b, &sum) + sum) SHOW(_tzcnt_u32(a)) SHOW(__rdtsc() > 0)
}

int main(void) {
  for (int round = 0; round < 20; round++) {
    union { unsigned long words[8]; int ints[16]; __m256i whole[2]; __m128i half[4]; } u;
    for (int i = 0; i < 8; i++) u.words[i] = (state = state * 6364136223846793005 + 1);
    if (round & 1) u.whole[1] &= _mm256_set1_epi64x(0x1F);
    __m128 f = _mm_cvtepi32_ps(u.half[0]) / 1e6f, g = _mm_cvtepi32_ps(u.half[1]) / 1e6f;
    integers(u.whole[0], u.whole[1], u.half[0], u.half[2], 2 * round);
    floats(f, g, _mm256_cvtps_pd(f) * 2e6, _mm256_cvtps_pd(g));
    bits(u.words[0], u.words[1]), memory(u.ints, u.whole[1]);
  }
}
