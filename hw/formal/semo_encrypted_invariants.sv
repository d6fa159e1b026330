// What makes the properties inductive on profile encrypted. Proved with them, and never assumed.
module semo_encrypted_invariants
  import semo_bus_pkg::*;
  import semo_view_pkg::*;
  import semo_encrypted_rules_pkg::*;
(
    input logic  clk_i,
    input view_t now,
    input view_t past
);

  `define DECRYPTION g_decryption.u_decryption

  reads_t reads;
  logic [1:0] earlier, source_reads;
  logic has_operands, step_fits, phase_fits;

  assign reads = encrypted_fetch.reads;
  assign earlier = encrypted_fetch.earlier;
  assign source_reads = 2'(reads.source_word) + 2'(reads.source_data);
  assign has_operands = u_cpu.state_q inside {[u_cpu.ReadIndexed : u_cpu.ModifyTarget]};

  always_comb begin
    case (u_cpu.state_q)
      u_cpu.Decode: step_fits = u_observer.opcode_q == 0;
      u_cpu.Fetch: step_fits = earlier >= source_reads + 2'(reads.destination_word);
      u_cpu.ReadIndexed: step_fits = source_reads == 2 && earlier == 1;
      u_cpu.Operate: step_fits = source_reads != 0 && earlier == source_reads;
      u_cpu.AddressTarget, u_cpu.ModifyTarget:
      step_fits = reads.destination_word && earlier > source_reads;
      u_cpu.PushStatus, u_cpu.ReadVector, u_cpu.DmaWrite: step_fits = now.opcode == 0;
      u_cpu.PopPc, u_cpu.LoadPc, u_cpu.AwaitExtension: step_fits = reads == 0;
      default: step_fits = 1'b0;
    endcase

    case (`DECRYPTION.phase_q)
      `DECRYPTION.Run: phase_fits = 1'b1;
      `DECRYPTION.LookUp: phase_fits = u_cpu.state_q inside {u_cpu.Fetch, u_cpu.LoadPc};
      default: phase_fits = u_cpu.state_q == u_cpu.Fetch && is_in_program(u_cpu.pc_q);
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (now.checked) begin
      // The CPU's step fits the instruction, and the reads that it has made.
      step_follows_the_opcode :
      assert (step_fits && !u_cpu.pc_q[0] && (!has_operands || u_cpu.word_q == now.opcode));

      // Until its source has been read, the PC is just past the source's words.
      if (u_cpu.state_q inside {u_cpu.ReadIndexed, u_cpu.Operate}) begin
        pc_follows_the_source :
        assert (u_cpu.pc_q == now.addr + (reads.source_word ? 16'd4 : 16'd2));
      end

      // The fetch stage works only while the CPU waits, for an address in program memory.
      cpu_waits_for_the_cipher :
      assert (phase_fits ||
              (`DECRYPTION.phase_q == `DECRYPTION.Forget && u_cpu.state_q == u_cpu.ReadVector));

      // Between two instructions, the monitor knows whether the fetch was refused.
      refusal_is_remembered :
      assert (!u_cpu.decoding || g_rom.u_monitor.fetch_denied_q == !now.fetched);

      // A fetched word awaits decoding, and the fetch stage knows whether it may run.
      if (now.fetched) begin
        fetch_is_tracked :
        assert (u_cpu.decoding && u_cpu.pc_q == now.next_addr + 16'd2 &&
                `DECRYPTION.may_run_q == (is_in_program(now.next_addr) || holds(Rom, now.next_addr)));
      end
    end
  end

  `undef DECRYPTION

endmodule

bind semo_soc semo_encrypted_invariants encrypted_invariants (
    .clk_i,
    .now (u_observer.now),
    .past(u_observer.past)
);
