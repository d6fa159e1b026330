// Which of the cipher's entries holds which block's warmed-up state: 8 sets of 4 ways, filled in
// turn. It fits LUT RAM, which has no reset, so it is cleared a set a cycle.
module semo_block_cache
  import semo_decryption_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic   [14:1] block_i,  // in program memory, where bit 15 is set
    output logic          hit_o,
    output entry_t        entry_o,

    output entry_t vacant_o,  // where the block's state goes after a miss
    input  logic   fill_i,

    input logic       clear_i,
    input logic [2:0] cleared_set_i
);

  localparam int Ways = 4;

  logic [2:0] set;
  logic [1:0] way, turn_q, vacant_way;
  logic [Ways-1:0] hits;

  assign set = clear_i ? cleared_set_i : block_i[3:1];

  for (genvar n = 0; n < Ways; n++) begin : g_ways
    logic [15:4] tags_q[8];  // the top bit says that it is valid
    assign hits[n] = tags_q[set] == {1'b1, block_i[14:4]};
    always_ff @(posedge clk_i) begin
      if (clear_i || (fill_i && vacant_way == n)) tags_q[set] <= {!clear_i, block_i[14:4]};
    end
  end

  assign way = {hits[3] || hits[2], hits[3] || hits[1]};
  assign hit_o = hits != 0;
  assign entry_o = {way, set};

  // Two sets have a way less.
  assign vacant_way = {turn_q, set} >= WorkingEntry ? 2'd1 : turn_q;
  assign vacant_o = {vacant_way, set};

  always_ff @(posedge clk_i) begin
    if (rst_i) turn_q <= '0;
    else if (fill_i) turn_q <= turn_q + 2'd1;
  end

endmodule
