// Which words are code, from an instruction's first word alone. No function is the RTL's.
package semo_encrypted_rules_pkg;

  function automatic logic is_in_program(logic [15:0] addr);
    return addr >= 16'hB000;
  endfunction

  function automatic logic is_call(logic [15:0] opcode);
    return opcode[15:7] == 9'b0001_0010_1;
  endfunction

  // An instruction makes these reads in this order, each only if its bit is set. Any more are data.
  typedef struct packed {
    logic source_word;
    logic source_data;
    logic destination_word;
  } reads_t;

  function automatic reads_t reads_of(logic [15:0] opcode);
    logic has_two = opcode >= 16'h4000;
    logic has_source = has_two || opcode inside {[16'h1000 : 16'h12FF]};
    logic [3:0] source = has_two ? opcode[11:8] : opcode[3:0];
    logic [1:0] mode = opcode[5:4];
    logic is_immediate = source == 0 && mode == 3;
    logic in_memory = has_source && mode != 0 && source != 3 && !(source == 2 && mode >= 2);
    return {
      in_memory && (mode == 1 || is_immediate), in_memory && !is_immediate, has_two && opcode[7]
    };
  endfunction

  // Whether the read that follows that many others is of an extension word
  function automatic logic reads_a_word(reads_t reads, logic [1:0] earlier);
    return (reads.source_word && earlier == 0) ||
        (reads.destination_word && earlier == 2'(reads.source_word) + 2'(reads.source_data));
  endfunction

endpackage
