// Trivium, unrolled to 64 rounds a step. No tap is nearer than 66 to its register's input, so each
// of those rounds depends only on the state before the step.
//
// It has no state register. A step goes from one entry of a LUT RAM to another, so that going back
// to a kept state takes no time and no multiplexer.
module semo_trivium
  import semo_decryption_pkg::*;
(
    input logic clk_i,

    input  entry_t        from_i,
    output logic   [63:0] stream_o,  // of the next 64 rounds, the first in bit 0

    input logic   step_i,
    input entry_t to_i,

    // Zero steps to zero. So a step from ZeroEntry loads these, which must be zero in any other.
    input logic        load_i,
    input logic [79:0] key_i,
    input logic [79:0] iv_i
);

  // Bit 0 of a register is the next to leave it. So the specification's s1 is a[92], and what
  // its tap sN gives in 64 rounds is a[93-N+:64], b[177-N+:64] or c[288-N+:64].
  logic [92:0] a;
  logic [83:0] b;
  logic [110:0] c;
  logic [63:0] t1, t2, t3;
  logic [287:0] stepped, loaded;

  // ZeroEntry is never written, so it needs no reset.
  /* verilator lint_off PROCASSINIT */
  logic [287:0] states_q[32] = '{default: '0};
  /* verilator lint_on PROCASSINIT */

  assign {a, b, c} = states_q[from_i];

  // Written without the terms that it has in common with t1 to t3, each bit is one LUT.
  assign stream_o = a[93-66+:64] ^ b[177-162+:64] ^ c[288-243+:64] ^
      a[93-93+:64] ^ b[177-177+:64] ^ c[288-288+:64];

  assign t1 = (a[93-91+:64] & a[93-92+:64]) ^ a[93-66+:64] ^ a[93-93+:64] ^ b[177-171+:64];
  assign t2 = (b[177-175+:64] & b[177-176+:64]) ^ b[177-162+:64] ^ b[177-177+:64] ^ c[288-264+:64];
  assign t3 = (c[288-286+:64] & c[288-287+:64]) ^ c[288-243+:64] ^ c[288-288+:64] ^ a[93-69+:64];
  assign stepped = {t3, a[92:64], t1, b[83:64], t2, c[110:64]};
  assign loaded = {key_i, 13'b0, iv_i, 4'b0, 108'b0, {3{load_i}}};

  always_ff @(posedge clk_i) if (step_i && to_i != ZeroEntry) states_q[to_i] <= stepped ^ loaded;

endmodule
