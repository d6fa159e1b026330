/* The chip's memory map, registers and opcodes, for C and assembly.
 * Tested against their source, hw/rtl/semo_chip_pkg.sv. docs/chip.md describes them. */
#pragma once

#ifdef __ASSEMBLER__
#define SEMO_REGISTER(address) address
#else
#include <stdint.h>
#define SEMO_REGISTER(address) (*(volatile uint16_t *)(address))
#endif

#define RAM_START 0x0200
#define RAM_END 0x7000
#define NV_DATA_START 0x7000
#define NV_DATA_END 0x9000
#define PROGRAM_START 0xB000
#define VECTORS_START 0xFFE0

#define ROM_START 0x9000
#define ROM_EXIT 0x9FFE
#define ROM_END 0xA000
#define ROM_KEYS_START 0xA000
#define ROM_KEYS_END 0xA040
#define ROM_BUFFER_START 0xA040
#define ROM_BUFFER_END 0xA080
#define ROM_COUNTER_START 0xA080
#define ROM_COUNTER_END 0xA0A0
#define PROGRAM_WRITES_START 0xA0A0
#define PROGRAM_WRITES_END 0xA0A8
#define ROM_STACK_START 0xA200
#define ROM_STACK_END 0xA400

#define TAMPER_FREE_START 0xA400
#define TAMPER_FREE_END 0xA500
#define CHECKPOINT_KEY_START 0xA400
#define CHECKPOINT_KEY_END 0xA410

/* Profile encrypted: the image's IV, and the two of its bits that give the IV scheme */
#define IMAGE_IV_START 0xFFF4
#define IMAGE_IV_END 0xFFFE
#define IV_HAS_PC 0x01
#define IV_IN_CODE 0x02

#define GPIO_IN SEMO_REGISTER(0x0020)
#define GPIO_OUT SEMO_REGISTER(0x0022)
#define GPIO_DIR SEMO_REGISTER(0x0024)
#define GPIO_RISEN SEMO_REGISTER(0x0026)
#define GPIO_IRQ_ENABLE SEMO_REGISTER(0x0028)

#define SENSOR_VALUE SEMO_REGISTER(0x0040)

#define UART_DATA SEMO_REGISTER(0x0060)
#define UART_STATUS SEMO_REGISTER(0x0062)
#define UART_CONTROL SEMO_REGISTER(0x0064)
#define UART_RX_READY 0x01
#define UART_TX_READY 0x02
#define UART_TX_DONE 0x04
#define UART_IRQ_ENABLE 0x01

#define RESET_CAUSE SEMO_REGISTER(0x0100)
#define CAUSE_POWER 0
#define CAUSE_VIOLATION 1
#define CAUSE_WATCHDOG 2

#define WATCHDOG_CONTROL SEMO_REGISTER(0x0120)
#define WATCHDOG_PASSWORD 0x5A00
#define WATCHDOG_RESTART 0x08
#define WATCHDOG_HOLD 0x80

#define TIMER_CONTROL SEMO_REGISTER(0x0160)
#define TIMER_EXPIRED SEMO_REGISTER(0x0162)
#define TIMER_COUNT_LOW SEMO_REGISTER(0x0164)
#define TIMER_COUNT_HIGH SEMO_REGISTER(0x0166)
#define TIMER_LIMIT_LOW SEMO_REGISTER(0x0168)
#define TIMER_LIMIT_HIGH SEMO_REGISTER(0x016A)
#define TIMER_RUN 0x01
#define TIMER_IRQ_ENABLE 0x02

#define AES_CONTROL SEMO_REGISTER(0x0180)
#define AES_KEY SEMO_REGISTER(0x0182)
#define AES_DATA SEMO_REGISTER(0x0184)
#define AES_RUN 0x01
#define AES_CLEAR 0x02

#define DMA_CONTROL SEMO_REGISTER(0x01E0)
#define DMA_DONE SEMO_REGISTER(0x01E2)
#define DMA_SOURCE SEMO_REGISTER(0x01E4)
#define DMA_DESTINATION SEMO_REGISTER(0x01E6)
#define DMA_COUNT SEMO_REGISTER(0x01E8)
#define DMA_RUN 0x01
#define DMA_IRQ_ENABLE 0x02
#define DMA_BYTES 0x04
#define DMA_FIXED_SOURCE 0x08
#define DMA_FIXED_DESTINATION 0x10

/* For __attribute__((interrupt(VECTOR_TIMER))) */
#define VECTOR_GPIO 2
#define VECTOR_DMA 4
#define VECTOR_UART 7
#define VECTOR_TIMER 9

#define OP_UNPROTECT 0x1380
#define OP_PROTECT 0x1381
#define OP_VERIFY 0x1382
#define OP_SEAL 0x1383
#define OP_GET_ID 0x1386
#define OP_CALLER_ID 0x1387

#define SR_GIE 0x08
#define SR_CPU_OFF 0x10

/* Profile encrypted: from this bit on, a stacked SR holds how many words the stacked PC is into
 * its block. */
#define SR_OFFSET_SHIFT 9
