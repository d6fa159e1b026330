# Read after Verilator's own makefile. Its headers take longer to compile than the chip does.
library.h:
	printf '#include "verilated.h"\n#include "verilated_cov.h"\n' > $@

library.h.gch: | library.h
	$(CXX) $(OPT_FAST) $(CXXFLAGS) $(CPPFLAGS) -x c++-header -o $@ library.h

bench.o Vbench__ALL.o: private CPPFLAGS += -include library.h -Winvalid-pch
bench.o Vbench__ALL.o: library.h library.h.gch
