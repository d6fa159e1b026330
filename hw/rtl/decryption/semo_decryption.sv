// The fetch stage of a chip whose program memory holds ciphertext. Each block of code has a key
// stream of its own, which starts again whenever the CPU jumps. docs/encryption.md has the format.
module semo_decryption
  import semo_chip_pkg::*;
  import semo_bus_pkg::*;
  import semo_isa_pkg::*;
  import semo_decryption_pkg::*;
(
    input logic        clk_i,
    input logic        rst_i,
    input logic [ 4:0] wipe_i,
    input logic [79:0] key_i,

    input  flow_t         flow_i,
    input  logic   [15:0] pc_i,
    input  logic          waits_i,   // the CPU fetches as soon as this is ready
    input  logic          starts_i,  // the fetched instruction begins
    output fetch_t        fetch_o,
    input  logic   [15:0] rdata_i,
    output logic   [15:0] rdata_o,   // the same, but decrypted if it is code

    // While the CPU waits, an IV is read over its bus.
    output logic        reads_iv_o,
    output logic [15:0] iv_addr_o,

    input  logic program_written_i,
    output logic violation_o
);

  localparam int WarmUpSteps = 1152 / 64;
  localparam int IvWords = (ImageIvEnd - ImageIvStart) / 2;

  // What happens between a jump and the fetch of its target
  typedef enum logic [2:0] {
    Run,     // the stream is that of the next word of code
    LookUp,
    Forget,  // the cached blocks
    ReadIv,
    HoldIv,
    Load,
    WarmUp,
    Skip     // to the offset that RETI gave
  } phase_e;

  phase_e phase_d, phase_q;
  logic [4:0] count_d, count_q;
  entry_t from_d, from_q, to;
  offset_t offset_q;  // of the next word of code, from the start of its block
  logic [79:0] iv_q;
  logic has_scheme_q, iv_has_pc_q, iv_in_code_q, stale_q;

  // Only program memory is decrypted, and only the ROM runs without.
  logic in_program, in_rom;

  assign in_program = pc_i >= 16'(ProgramStart);
  assign in_rom = in_block(pc_i, RomStart, RomEnd);

  // The PC and the offset stand still while the CPU waits.
  logic [15:1] block;
  logic hit, fill, step, warm;
  entry_t cached, vacant;

  assign block = pc_i[15:1] - 15'(offset_q);

  semo_block_cache u_cache (
      .clk_i,
      .rst_i,
      .block_i      (block[14:1]),
      .hit_o        (hit),
      .entry_o      (cached),
      .vacant_o     (vacant),
      .fill_i       (fill),
      .clear_i      (phase_q == Forget),
      .cleared_set_i(count_q[2:0])
  );

  // A word is used up once it runs: a fetch that an interrupt or DMA drops is made again.
  logic is_code_q, is_first_word_q, uses_word;

  assign uses_word = is_code_q && (starts_i || !is_first_word_q);

  always_comb begin
    phase_d = phase_q;
    count_d = count_q - 5'd1;
    {from_d, to} = {ZeroEntry, WorkingEntry};
    {step, fill, warm, fetch_o.ready} = 4'b1000;

    unique case (phase_q)
      Run: begin
        {step, fetch_o.ready} = {uses_word && offset_q[1:0] == 2'b11, 1'b1};
        from_d = step ? WorkingEntry : from_q;
      end
      LookUp:
      if (waits_i) begin
        if (!in_program) {phase_d, fetch_o.ready} = {Run, 1'b1};
        else if (stale_q) {phase_d, count_d} = {Forget, 5'd7};
        else if (hit) {from_d, warm} = {cached, 1'b1};
        else if (iv_in_code_q || !has_scheme_q) {phase_d, count_d} = {ReadIv, 5'(IvWords)};
        else {phase_d, count_d, from_d} = {WarmUp, 5'(WarmUpSteps - 1), WorkingEntry};
      end
      Forget: {phase_d, to} = {count_q == 0 ? LookUp : Forget, count_q};
      ReadIv: if (count_q == 0) phase_d = HoldIv;
      HoldIv: phase_d = has_scheme_q ? Load : LookUp;
      Load: {phase_d, count_d, from_d} = {WarmUp, 5'(WarmUpSteps - 1), WorkingEntry};
      WarmUp: begin
        if (count_q == 0) {to, fill, warm} = {vacant, 2'b11};
        from_d = to;
      end
      Skip: {phase_d, from_d} = {count_q == 1 ? Run : Skip, WorkingEntry};
    endcase

    if (warm) begin
      count_d = offset_q[6:2];
      fetch_o.ready = count_d == 0;
      phase_d = fetch_o.ready ? Run : Skip;
    end
  end

  logic restarts;

  assign restarts = flow_i.jumps || flow_i.resumes;

  // A block's IV lies just below it. The image's is read once after a reset.
  assign reads_iv_o = phase_q == ReadIv && count_q != 0;
  assign iv_addr_o  = {(has_scheme_q ? block : 15'(ImageIvEnd / 2)) - 15'(count_q[2:0]), 1'b0};

  // Key and IV reach the cipher through flip-flops whose reset gates them, which costs no LUT.
  logic loads_q;
  logic [79:0] gated_key_q, gated_iv_q;
  logic [63:0] stream;

  always_ff @(posedge clk_i) begin
    if (rst_i || !(restarts || phase_d inside {LookUp, Load})) begin
      {loads_q, gated_key_q, gated_iv_q} <= '0;
    end else begin
      {loads_q, gated_key_q, gated_iv_q} <= {1'b1, key_i, iv_q};
    end
  end

  semo_trivium u_trivium (
      .clk_i,
      .from_i  (from_q),
      .stream_o(stream),
      .step_i  (step),
      .to_i    (to),
      .load_i  (loads_q),
      .key_i   (gated_key_q),
      .iv_i    (gated_iv_q ^ (loads_q && iv_has_pc_q ? 80'({block, 1'b0}) : '0))
  );

  assign rdata_o = is_code_q ? rdata_i ^ stream[16*offset_q[1:0]+:16] : rdata_i;
  assign fetch_o.offset = offset_q;
  assign fetch_o.return_gap = iv_in_code_q && in_program ? 3'(IvWords) : '0;

  // An image begins with a NOP. Under another key it does not, and so none of it runs.
  logic may_run_q, has_begun_q;

  assign violation_o = starts_i && !(may_run_q && (has_begun_q || rdata_o == Nop));

  always_ff @(posedge clk_i) begin
    {phase_q, count_q, from_q} <= {phase_d, count_d, from_d};
    if (restarts) {phase_q, from_q} <= {LookUp, ZeroEntry};

    is_code_q <= flow_i.reads_code && in_program;
    is_first_word_q <= flow_i.fetches;
    if (flow_i.fetches) may_run_q <= in_program || in_rom;
    if (starts_i) has_begun_q <= 1'b1;

    if (flow_i.jumps) offset_q <= '0;
    else if (flow_i.resumes) offset_q <= rdata_i[15-:$bits(offset_t)];
    else if (uses_word) offset_q <= offset_q + 1'b1;

    if (phase_q == ReadIv) iv_q <= {rdata_i, iv_q[79:16]};
    if (phase_q == HoldIv && !has_scheme_q) begin
      {has_scheme_q, iv_has_pc_q, iv_in_code_q} <= {1'b1, iv_q[IvHasPcBit], iv_q[IvInCodeBit]};
    end

    // A write may have changed an IV that a cached state came from.
    if (phase_q == Forget) stale_q <= 1'b0;
    else if (program_written_i && iv_in_code_q) stale_q <= 1'b1;

    // The wipe steps from zero to every entry.
    if (rst_i) begin
      {phase_q, count_q, from_q} <= {Forget, wipe_i, ZeroEntry};
      {iv_q, has_scheme_q, iv_has_pc_q, iv_in_code_q, stale_q} <= '0;
      {offset_q, is_code_q, may_run_q, has_begun_q} <= '0;
    end
  end

endmodule
