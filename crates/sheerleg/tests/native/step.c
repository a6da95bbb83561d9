/* Stops before each instruction that runs in FUNCTIONS, and has libgcc unwind from there to the caller of `all`.
   It prints where that does not find the registers that the caller had. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

#define DECLARE(name, size) long name(long);
FUNCTIONS(DECLARE)
#define DESCRIBE(name, size) {#name, (char *)name, size, 0},
static struct function { const char *name; char *start; size_t size; int ran; } functions[] = {FUNCTIONS(DESCRIBE)};
#define COUNT(array) (sizeof array / sizeof *array)

#ifdef __x86_64__
static const int kept[] = {3, 6, 12, 13, 14, 15};
#define PC(context) ((char *)(context)->uc_mcontext.gregs[REG_RIP])

static void advance(char *pc) { (void)pc; }

__attribute__((noinline)) static void start(void) {
    asm volatile("mov $103, %%ebx; mov $106, %%ebp; mov $112, %%r12d; mov $113, %%r13d; mov $114, %%r14d;"
                 "mov $115, %%r15d; pushf; orl $0x100, (%%rsp); popf" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
    all(1);
    asm volatile("pushf; andl $~0x100, (%rsp); popf");
}
#else
static const int kept[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79};
#define PC(context) ((char *)(context)->uc_mcontext.pc)

/* There is no trap flag. So every instruction is undefined, but for the one that is about to run. */
static char *original, *first, *restored;

static void advance(char *pc) {
    if (restored) memset(restored, 0, 4), __builtin___clear_cache(restored, restored + 4);
    memcpy(restored = pc, original + (pc - first), 4);
    __builtin___clear_cache(pc, pc + 4);
}

__attribute__((noinline)) static void start(void) {
    struct function *last = functions + COUNT(functions) - 1;
    char *end = last->start + last->size, *page = (char *)((uintptr_t)(first = functions->start) & -4096);
    original = memcpy(malloc(end - first), first, end - first);
    if (mprotect(page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
    for (struct function *f = functions; f <= last; f++) memset(f->start, 0, f->size);
    __builtin___clear_cache(first, end);
    asm volatile(".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\n mov x\\n, 100 + \\n\n .endr\n"
                 ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n mov x0, 164 + \\n\n fmov d\\n, x0\n .endr"
                 ::: "x0", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28",
                     "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15");
    all(1);
    asm volatile("");
}
#endif

struct caller { uintptr_t pc, sp, registers[COUNT(kept)]; };

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *found) {
    if (_Unwind_GetRegionStart(frame) != (uintptr_t)start) return _URC_NO_REASON;
    struct caller *caller = found;
    caller->pc = _Unwind_GetIP(frame);
    caller->sp = _Unwind_GetCFA(frame);
    for (size_t i = 0; i < COUNT(kept); i++) caller->registers[i] = _Unwind_GetGR(frame, kept[i]);
    return _URC_END_OF_STACK;
}

static void step(int signal, siginfo_t *info, void *context) {
    static struct caller at_entry;
    char *pc = PC((ucontext_t *)context);
    (void)signal, (void)info;
    for (struct function *f = functions; f < functions + COUNT(functions); f++) {
        if (pc < f->start || pc >= f->start + f->size) continue;
        struct caller found = {0};
        f->ran = 1;
        advance(pc);
        _Unwind_Backtrace(find_caller, &found);
        if (!at_entry.pc) at_entry = found;
        if (found.registers[0] != 100u + kept[0] || memcmp(&found, &at_entry, sizeof found))
            printf("wrong at %s+%#tx\n", f->name, pc - f->start);
    }
}

int main(void) {
    struct sigaction action = {.sa_sigaction = step, .sa_flags = SA_SIGINFO};
    int ran = 0;
    setbuf(stdout, NULL);
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    start();
    for (size_t i = 0; i < COUNT(functions); i++) ran += functions[i].ran;
    printf("%d functions ran\n", ran);
}
