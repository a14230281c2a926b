// Solves linear equations by elimination, and fits a polynomial.
int printf(const char *, ...);
enum { N = 36 };
static double matrix[N][N + 1], solution[N];

__attribute__((noinline)) double eliminate(void) {
  double smallest = 1e9;
  for (int k = 0; k < N; k++) {
    int best = k;
    for (int i = k + 1; i < N; i++)
      if (__builtin_fabs(matrix[i][k]) > __builtin_fabs(matrix[best][k])) best = i;
    for (int j = k; j <= N; j++) { double t = matrix[k][j]; matrix[k][j] = matrix[best][j]; matrix[best][j] = t; }
    if (__builtin_fabs(matrix[k][k]) < smallest) smallest = __builtin_fabs(matrix[k][k]);
    for (int i = k + 1; i < N; i++) {
      double factor = matrix[i][k] / matrix[k][k];
      for (int j = k; j <= N; j++) matrix[i][j] -= factor * matrix[k][j];
    }
  }
  return smallest;
}

__attribute__((noinline)) void substitute(void) {
  for (int i = N - 1; i >= 0; i--) {
    double rest = matrix[i][N];
    for (int j = i + 1; j < N; j++) rest -= matrix[i][j] * solution[j];
    solution[i] = rest / matrix[i][i];
  }
}

__attribute__((noinline)) double polynomial(double x) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum = sum * x + solution[i];
  return sum;
}

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= N; j++) matrix[i][j] = (i * 7 + j * j * 13) % 23 - 11 + 40 * (i == j);
  double pivot = eliminate(), area = 0;
  substitute();
  for (int i = 0; i < 200; i++) area += polynomial(i / 200.0) / 200;
  printf("%.4f %.4f\n", pivot, area);
}
