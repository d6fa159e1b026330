/* Recursive quicksort of 16-bit values, with Hoare's partition around the middle element. */
#include <stdint.h>
#include <string.h>

struct input {
    uint16_t count;
    int16_t values[];
};

#define INPUT ((const struct input *)0x7000)
#define RESULT ((int16_t *)0x8000)

static void swap(int16_t *a, int16_t *b) {
    int16_t kept = *a;
    *a = *b;
    *b = kept;
}

/* Returns the last index of the lower part. */
static int partition(int16_t *values, int low, int high) {
    int16_t pivot = values[low + (high - low) / 2];
    for (;; low++, high--) {
        while (values[low] < pivot) low++;
        while (values[high] > pivot) high--;
        if (low >= high) return high;
        swap(&values[low], &values[high]);
    }
}

static void quicksort(int16_t *values, int low, int high) {
    if (low >= high) return;
    int split = partition(values, low, high);
    quicksort(values, low, split);
    quicksort(values, split + 1, high);
}

int main(void) {
    memcpy(RESULT, INPUT->values, INPUT->count * sizeof *RESULT);
    quicksort(RESULT, 0, (int)INPUT->count - 1);
    return 0;
}
