/* Encodes a picture as PNG, and decodes it to each number of channels. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdio.h>

unsigned char pixels[48][61][4];

int main(void) {
  for (int y = 0; y < 48; y++)
    for (int x = 0; x < 61; x++)
      for (int c = 0; c < 4; c++) pixels[y][x][c] = y < 24 ? x * y + 40 * c : (x ^ y) * (c + 1);
  int size, width, height, channels;
  unsigned char *png = stbi_write_png_to_mem(&pixels[0][0][0], 0, 61, 48, 4, &size);
  for (int wanted = 1; wanted <= 4; wanted++) {
    unsigned char *decoded = stbi_load_from_memory(png, size, &width, &height, &channels, wanted);
    unsigned hash = 0;
    for (int i = 0; i < width * height * wanted; i++) hash = hash * 33 + decoded[i];
    printf("%d: %d by %d, %d channels, %x\n", size, width, height, channels, hash);
    if (wanted == 4) printf("%s\n", memcmp(decoded, pixels, sizeof pixels) ? "differs" : "same");
  }
}
