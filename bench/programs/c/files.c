/* Files, directories and links through wasi-libc. A test, not timed: run it with an empty folder as `/`.
   It leaves the folder empty. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SHOW(call) show(#call, (errno = 0, (long long)(call)))

static long long show(const char *call, long long result) {
  if (result < 0) printf("%s: %s\n", call, strerror(errno));
  else printf("%s = %lld\n", call, result);
  return result;
}

static void describe(const char *path) {
  struct stat info;
  if (lstat(path, &info)) printf("%s: %s\n", path, strerror(errno));
  else if (S_ISDIR(info.st_mode)) printf("%s: directory\n", path);
  else printf("%s: %s, %lld bytes, %d names\n", path, S_ISLNK(info.st_mode) ? "link" : "file", info.st_size, (int)info.st_nlink);
}

static void buffered(void) {
  FILE *file = fopen("top/numbers", "w");
  for (int i = 0; i < 20000; i++) fprintf(file, "%d\n", i);
  SHOW(fclose(file));
  file = fopen("top/numbers", "a+");
  SHOW(fputs("-1\n", file));
  SHOW(ftell(file));
  rewind(file);
  int sum = 0;
  for (int number; fscanf(file, "%d", &number) == 1;) sum += number;
  SHOW(sum);
  SHOW(fclose(file));
}

static void unbuffered(void) {
  char text[16] = {0};
  struct stat info;
  int fd = open("top/raw", O_RDWR | O_CREAT | O_EXCL, 0666);
  SHOW(open("top/raw", O_RDWR | O_CREAT | O_EXCL, 0666));
  SHOW(write(fd, "0123456789", 10));
  SHOW(pwrite(fd, "ab", 2, 3));
  SHOW(lseek(fd, -8, SEEK_END));
  SHOW(lseek(fd, -8, SEEK_CUR));
  SHOW(read(fd, text, 5));
  puts(text);
  SHOW(ftruncate(fd, 4));
  SHOW(fcntl(fd, F_SETFL, O_APPEND));
  SHOW(write(fd, "end", 3));
  SHOW(pread(fd, text, 15, 0));
  puts(text);
  SHOW(poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 1000));
  SHOW(futimens(fd, (struct timespec[]){{.tv_sec = 1000}, {.tv_sec = 2000, .tv_nsec = 5}}));
  SHOW(fstat(fd, &info));
  SHOW(info.st_mtim.tv_sec + info.st_mtim.tv_nsec);
  SHOW(isatty(fd));
  SHOW(fsync(fd));
  SHOW(close(fd));
  SHOW(close(fd));
  fd = open("top/raw", O_RDONLY);
  SHOW(write(fd, "x", 1));
  SHOW(close(fd));
}

static void links(void) {
  char target[16] = {0};
  SHOW(link("top/raw", "top/twin"));
  SHOW(symlink("raw", "top/alias"));
  SHOW(symlink("cycle", "top/cycle"));
  SHOW(symlink("../..", "top/out"));
  SHOW(readlink("top/alias", target, 15));
  puts(target);
  SHOW(open("top/alias", O_RDONLY | O_NOFOLLOW));
  SHOW(open("top/cycle", O_RDONLY));
  SHOW(open("top/out", O_RDONLY));
  SHOW(open("top/../..", O_RDONLY));
  describe("top/alias");
  describe("top/twin");
  SHOW(rename("top/raw", "top/moved"));
  SHOW(access("top/alias", R_OK));
  describe("top/raw");
  describe("top/moved");
}

static void listing(void) {
  char path[300];
  SHOW(mkdir("top/many", 0777));
  for (int i = 0; i < 1000; i++) {
    sprintf(path, "top/many/a-rather-long-name-%0*d", 1 + i % 90, i);
    close(open(path, O_WRONLY | O_CREAT, 0666));
  }
  SHOW(rmdir("top/many"));
  SHOW(unlink("top/many"));
  SHOW(chdir("top"));
  for (const char **folder = (const char *[]){"many", ".", NULL}; *folder; folder++) {
    struct dirent **entries;
    int count = SHOW(scandir(*folder, &entries, NULL, alphasort));
    for (int i = 2; i < count; i++) {
      sprintf(path, "%s/%s", *folder, entries[i]->d_name);
      if (count < 100) describe(path);
      if (remove(path)) printf("cannot remove %s\n", path);
    }
  }
  SHOW(chdir("/"));
}

int main(void) {
  if (SHOW(mkdir("top", 0777))) return 1;
  SHOW(mkdir("top", 0777));
  SHOW(open("top/missing", O_RDONLY));
  buffered();
  unbuffered();
  links();
  listing();
  SHOW(nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL));
  SHOW(rmdir("top/"));
}
