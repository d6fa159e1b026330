/* A stand-in for the checkpoint library that only counts, for chips without tamper-free memory */
#include <semo/checkpoint.h>

static uint32_t counter;

void semo_checkpoint_restore(void) {}
enum semo_checkpoint_result semo_checkpoint_initialize(void) { return semo_checkpoint_refresh(); }
enum semo_checkpoint_result semo_checkpoint_refresh(void) { return counter++, SEMO_CHECKPOINT_SAVED; }
uint32_t semo_checkpoint_counter(void) { return counter; }
uint32_t semo_checkpoint_restores(void) { return 0; }
