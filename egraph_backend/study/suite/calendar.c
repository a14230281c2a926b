// Writes times as dates, and reads them back.
int printf(const char *, ...);
static char *digits(char *p, unsigned n, int width, char after) {
  for (int i = width; i--; n /= 10) p[i] = '0' + n % 10;
  p[width] = after;
  return p + width + 1;
}

static int is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }
static int days_in(int year, int month) { return month == 2 ? 28 + is_leap(year) : 30 + (month + month / 8) % 2; }
static long days_before(int year) { return 365l * (year - 1) + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400; }

__attribute__((noinline)) void write_date(long seconds, char *p) {
  long day = seconds / 86400;
  int year = day * 400 / 146097 + 2, month = 1, time = seconds % 86400;
  while (days_before(year) > day) year--;
  for (day -= days_before(year); day >= days_in(year, month); month++) day -= days_in(year, month);
  p = digits(digits(digits(p, year, 4, '-'), month, 2, '-'), day + 1, 2, ' ');
  digits(digits(digits(p, time / 3600, 2, ':'), time / 60 % 60, 2, ':'), time % 60, 2, 0);
}

__attribute__((noinline)) long read_date(const char *p) {
  int parts[6] = {0};
  for (int i = 0; *p; p++)
    if (*p >= '0' && *p <= '9') parts[i] = parts[i] * 10 + *p - '0';
    else i++;
  long day = days_before(parts[0]) + parts[2] - 1;
  for (int month = 1; month < parts[1]; month++) day += days_in(parts[0], month);
  return ((day * 24 + parts[3]) * 60 + parts[4]) * 60 + parts[5];
}

int main(void) {
  char text[24];
  int same = 0;
  for (long seconds = 50000000000; seconds < 70000000000; seconds += 70000003) {
    write_date(seconds, text);
    same += read_date(text) == seconds;
  }
  printf("%d %s\n", same, text);
}
