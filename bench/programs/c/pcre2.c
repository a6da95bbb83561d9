/* PCRE2: find every match of several patterns, with the backtracking matcher and with the DFA. */
#include "pcre2.h"
#include "text.h"

static const char *PATTERNS[] = {
    "\\b(\\w+)\\s+\\1\\b",      "(?i)TEA|STONE|RAIN|[aeiou]{4,}", "(?m)^(?:\\w+ ){3}\\w*[01]\\w*$", "\\b\\w+?(?<=[st])e(?=\\s)",
    "(*UTF)\\b\\p{L}{9,}\\b", "([a-m]+)([n-z]+)\\d",            "\\b((\\w)(?:(?1)|\\w?)\\2)\\b",
};

static void scan(const char *pattern, PCRE2_SPTR text, size_t size, int dfa) {
  static int workspace[1000];
  int error;
  PCRE2_SIZE at;
  pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL);
  if (!code) exit(1);
  pcre2_match_data *match = pcre2_match_data_create(32, NULL);
  uint32_t count = 0, hash = 0;
  for (at = 0;; count++) {
    int found = dfa ? pcre2_dfa_match(code, text, size, at, PCRE2_NO_UTF_CHECK, match, NULL, workspace, 1000)
                    : pcre2_match(code, text, size, at, PCRE2_NO_UTF_CHECK, match, NULL);
    if (found == PCRE2_ERROR_NOMATCH) break;
    if (found < 0) exit(1);
    at = pcre2_get_ovector_pointer(match)[1];
    hash = hash * 31 + at;
  }
  printf("%u %08x\n", count, hash);
  pcre2_match_data_free(match);
  pcre2_code_free(code);
}

int main(void) {
  size_t size = 5 << 18;
  PCRE2_SPTR text = (PCRE2_SPTR)make_text(size);
  for (size_t i = 0; i < sizeof PATTERNS / sizeof *PATTERNS; i++) scan(PATTERNS[i], text, size, 0);
  scan(PATTERNS[1], text, size / 2, 1);
  scan(PATTERNS[5], text, size / 2, 1);
}
