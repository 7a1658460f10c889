/* Some computation between system calls. Fewer STEPS make a faster build. */
#include <stdio.h>
#include <sys/stat.h>

int main(void)
{
    unsigned long sum = 0;
    struct stat status;
    for (int round = 0; round < 10000; round++) {
        if (stat("/usr/bin", &status))
            return 1;
        for (unsigned long step = 0; step < STEPS; step++)
            sum += (step ^ (unsigned long)status.st_size) * 7;
    }
    printf("%lu\n", sum);
    return 0;
}
