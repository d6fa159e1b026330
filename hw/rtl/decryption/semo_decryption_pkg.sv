// The cipher keeps its states in a memory of 32 entries. All but two are those of recent blocks.
package semo_decryption_pkg;

  typedef logic [4:0] entry_t;

  localparam entry_t WorkingEntry = 30;
  localparam entry_t ZeroEntry = 31;

endpackage
