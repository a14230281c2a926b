// Traces rays through a few spheres, with shadows.
int printf(const char *, ...);
typedef struct { float x, y, z; } vector;
static const struct { vector centre; float radius; } SPHERES[] = {
    {{0, 0, 5}, 1.5f}, {{2, 1, 6}, 1}, {{-2, -1, 4}, 0.75f}, {{0, -102, 5}, 100}};

static float dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static vector along(vector a, vector b, float t) { return (vector){a.x + t * b.x, a.y + t * b.y, a.z + t * b.z}; }
static vector unit(vector a) { return along((vector){0, 0, 0}, a, 1 / __builtin_sqrtf(dot(a, a))); }

__attribute__((noinline)) int nearest(const vector *from, const vector *way, float *distance) {
  int found = -1;
  *distance = 1e9f;
  for (int i = 0; i < 4; i++) {
    vector to = along(SPHERES[i].centre, *from, -1);
    float middle = dot(to, *way), square = middle * middle - dot(to, to) + SPHERES[i].radius * SPHERES[i].radius;
    if (square < 0) continue;
    float t = middle - __builtin_sqrtf(square);
    if (t > 0.01f && t < *distance) *distance = t, found = i;
  }
  return found;
}

__attribute__((noinline)) int shade(float x, float y) {
  vector eye = {0, 0, 0}, way = unit((vector){x, y, 1}), light = unit((vector){1, 2, -1});
  float t;
  int hit = nearest(&eye, &way, &t);
  if (hit < 0) return 0;
  vector point = along(eye, way, t);
  float facing = dot(unit(along(point, SPHERES[hit].centre, -1)), light);
  return facing <= 0 || nearest(&point, &light, &t) >= 0 ? 1 : 2 + (int)(6 * facing);
}

int main(void) {
  int sum = 0;
  for (int y = -12; y < 12; y++)
    for (int x = -16; x < 16; x++) sum += shade(x / 24.0f, y / 24.0f);
  printf("%d\n", sum / 16);
}
