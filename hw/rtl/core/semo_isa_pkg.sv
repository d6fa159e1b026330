// The 16-bit MSP430 instruction set, as TI's family user's guide gives it.
package semo_isa_pkg;
  import semo_chip_pkg::OpUnprotect;

  typedef logic [3:0] reg_t;
  localparam reg_t Pc = 0;
  localparam reg_t Sp = 1;
  localparam reg_t Sr = 2;
  localparam reg_t Cg = 3;
  localparam reg_t R15 = 15;

  typedef struct packed {
    logic       v;
    logic [2:0] clocks_off;  // SCG1, SCG0, OSCOFF: stored, without effect
    logic       cpu_off;
    logic       gie;
    logic       n;
    logic       z;
    logic       c;
  } status_t;

  localparam logic [15:0] Nop = 'h4303;

  // How many words an instruction is into its block. An interrupt stacks it above the status.
  typedef logic [15-$bits(status_t):0] offset_t;

  // From the CPU to its fetch stage, which does something only where code is encrypted, and back
  typedef struct packed {
    logic fetches;     // reads an instruction's first word, at the PC
    logic reads_code;  // that, or an extension word
    logic jumps;       // the next fetch is of a block's first word
    logic resumes;     // it is at the offset that comes from the stack in this cycle
  } flow_t;

  typedef struct packed {
    logic       ready;
    logic [2:0] return_gap;  // the words of an IV, between a call and where it returns to
    offset_t    offset;
  } fetch_t;

  // Values are the opcode fields of the one-operand and two-operand formats.
  typedef enum logic [3:0] {
    Rrc, Swpb, Rra, Sxt,
    Mov, Add, Addc, Subc, Sub, Cmp, Dadd, Bit, Bic, Bis, Xor, And
  } alu_op_e;

  typedef enum logic [1:0] {
    Direct,
    Indexed,
    Indirect,
    Increment
  } mode_e;

  typedef enum logic [2:0] {
    TwoOperand,
    InPlace,
    Push,
    Call,
    Reti,
    Jump,
    Extension,
    Illegal
  } kind_e;

  typedef struct packed {
    kind_e   kind;
    alu_op_e op;
    logic    is_byte;
    reg_t    src;
    mode_e   src_mode;
    logic    src_is_constant;
    logic    src_in_memory;
    reg_t    dst;
    logic    dst_in_memory;
  } instruction_t;

  function automatic kind_e kind_of(logic [15:0] word);
    if (word[15:14] != 0) return TwoOperand;
    if (word[13]) return Jump;
    if (word[12:10] != 3'b100) return Illegal;
    unique case (word[9:7])
      3'd4: return Push;
      3'd5: return Call;
      3'd6: return word[6:0] == 0 ? Reti : Illegal;
      3'd7: return word[6:3] == OpUnprotect[6:3] ? Extension : Illegal;
      default: return InPlace;
    endcase
  endfunction

  function automatic instruction_t decode(logic [15:0] word);
    instruction_t i;
    logic two = word[15:14] != 0;
    i.kind = kind_of(word);
    i.op = alu_op_e'(two ? word[15:12] : {2'b00, word[8:7]});
    i.is_byte = word[6] && (two || !word[7]);  // SWPB, SXT and CALL have no byte form
    i.src = two ? word[11:8] : word[3:0];
    i.src_mode = mode_e'(word[5:4]);
    i.src_is_constant = i.src == Cg || (i.src == Sr && i.src_mode inside {Indirect, Increment});
    i.src_in_memory = i.src_mode != Direct && !i.src_is_constant;
    i.dst = word[3:0];
    i.dst_in_memory = two && word[7];
    return i;
  endfunction

  // The constant generators: R3 gives 0, 1, 2 and -1; R2 gives 4 and 8.
  function automatic logic [15:0] constant(reg_t src, mode_e mode);
    if (src == Sr) return mode == Increment ? 16'd8 : 16'd4;
    return mode == Increment ? 16'hFFFF : 16'(mode);
  endfunction

  function automatic logic jump_taken(logic [2:0] condition, logic v, logic n, logic z, logic c);
    unique case (condition)
      3'd0: return !z;
      3'd1: return z;
      3'd2: return !c;
      3'd3: return c;
      3'd4: return n;
      3'd5: return n == v;
      3'd6: return n != v;
      default: return 1'b1;
    endcase
  endfunction

endpackage
