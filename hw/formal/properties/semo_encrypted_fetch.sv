// What runs on a chip that decrypts, and what its fetch stage must leave alone.
module semo_encrypted_fetch
  import semo_bus_pkg::*;
  import semo_view_pkg::*;
  import semo_rom_rules_pkg::*;
  import semo_encrypted_rules_pkg::*;
(
    input logic  clk_i,
    input view_t now,
    input view_t past
);

  `define DECRYPTION g_decryption.u_decryption

  reads_t reads;
  logic [1:0] earlier, earlier_q;  // this instruction's reads before this cycle, up to 3
  logic reads_data, read_data_q, read_rom, rom_calls, reads_iv;
  logic [15:0] answer, rom_word;

  assign reads = reads_of(now.opcode);
  assign earlier = now.begins ? '0 : earlier_q;
  assign reads_data = now.bus.access == Read && (now.dma || !reads_a_word(reads, earlier));
  assign read_rom = past.bus.access inside {Execute, Read} && holds(Rom, past.bus.addr);
  assign rom_calls = now.in_rom && is_call(now.opcode) && now.asked == Write;
  assign reads_iv = !now.dma && now.asked != Idle && u_cpu.bus_o.access == Idle;

  assign rom_word = g_rom.u_memories.u_code.read_q;
  assign answer = u_peripherals.rdata_o | u_ram.rdata_o | u_nv_data.rdata_o | u_program.rdata_o |
      g_rom.u_memories.rdata_o;

  function automatic logic [15:0] as_read(logic [15:0] word, logic [1:0] lanes);
    return lanes == 2'b11 ? word : {8'd0, lanes[1] ? word[15:8] : word[7:0]};
  endfunction

  function automatic logic is_astray(view_t v);
    return v.begins && !(v.fetched && (is_in_program(v.addr) || holds(Rom, v.addr)));
  endfunction

  always_ff @(posedge clk_i) begin
    earlier_q   <= earlier + 2'(now.asked == Read && earlier != 3);
    read_data_q <= reads_data;

    // An instruction runs only if it was fetched from program memory or the ROM.
    nothing_else_runs : assert (enforced(is_astray(now), now, is_astray(past), past));

    if (past.checked && now.checked) begin
      // The CPU gets the ROM's own bytes, and decodes the word that it has just fetched.
      rom_is_not_decrypted :
      assert ((!read_rom || u_cpu.rdata_i == as_read(rom_word, past.bus.lanes)) &&
              (!(now.begins && now.in_rom) ||
               (read_rom && past.bus.access == Execute && u_cpu.word == rom_word)));

      // Only an instruction's own words are decrypted: no operand, vector or popped word is.
      if (read_data_q && !past.dma) begin
        cpu_reads_what_is_stored : assert (u_cpu.rdata_i == as_read(answer, past.bus.lanes));
      end

      if (read_data_q && past.dma) begin
        dma_reads_what_is_stored :
        assert (u_peripherals.u_dma.bus_rdata_i == as_read(answer, past.bus.lanes));
      end

      code_is_decrypted : cover (now.begins && u_cpu.rdata_i != answer);
      cpu_reads_code_as_data : cover (read_data_q && !past.dma && past.bus.addr == past.addr);
      dma_reads_program : cover (read_data_q && past.dma && is_in_program(past.bus.addr));
      rom_reads_program : cover (read_data_q && past.in_rom && is_in_program(past.bus.addr) &&
                                 u_cpu.state_q == u_cpu.Operate);
    end

    if (now.checked) begin
      // A call in the ROM pushes the address of the word after it, with no room for an IV.
      if (rom_calls) begin
        rom_call_returns_to_next_word :
        assert (now.bus.wdata == now.addr + (reads.source_word ? 16'd4 : 16'd2));
      end

      // An IV is read with the rights of the instruction before, which may be the ROM's last. So
      // no block and offset may point it at the ROM or its memories.
      if (reads_iv) iv_is_no_secret : assert (now.asked == Read && now.bus.addr >= Stack.limit);

      ram_is_refused : cover (is_astray(now) && now.fetched);
      rom_is_entered_at_an_offset : cover (now.begins && now.in_rom && `DECRYPTION.offset_q != 0);
      rom_calls_while_ivs_are_in_code : cover (rom_calls && `DECRYPTION.iv_in_code_q);
      iv_is_read_after_the_rom : cover (reads_iv && now.in_rom);
    end
  end

  `undef DECRYPTION

endmodule

bind semo_soc semo_encrypted_fetch encrypted_fetch (
    .clk_i,
    .now (u_observer.now),
    .past(u_observer.past)
);
