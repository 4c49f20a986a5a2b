# The GPU engine, as a static library.
#
#   with_cuda=no        leave it out; the default is yes if nvcc is found
#   CUDA_ARCH="80 90"   machine code for these, and PTX for the last
#   NVCC=path           another compiler

ifndef NVCC
NVCC := $(shell command -v nvcc || command -v /usr/local/cuda/bin/nvcc)
endif
with_cuda ?= $(if $(NVCC),yes,no)

# Made afresh when with_cuda changes.  To PGXS every file is secondary, so being
# missing would not be reason enough.
build/with_cuda.$(with_cuda): check-with-cuda
	@mkdir -p $(@D)
	@test -e $@ || { rm -f build/with_cuda.*; touch $@; }

.PHONY: check-with-cuda

ifeq ($(with_cuda),yes)
ifeq ($(NVCC),)
$(error with_cuda=yes, but nvcc is neither on PATH nor in /usr/local/cuda/bin; set NVCC)
endif

# Machine code runs on later chips of its generation.  PTX runs on any later chip,
# but takes longer to compile there than a backend waits.  So the default is
# every generation that this nvcc knows.
ifndef CUDA_ARCH
CUDA_ARCH := $(filter $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)),75 80 90 100 110 120)
endif

cuda_root := $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
comma := ,

nvcc_options = -std=c++17 -O3 -I. -Icuda -Xcompiler -Wall,-Wextra,-fPIC \
	$(if $(filter -Werror,$(COPT)),-Werror all-warnings -Xcompiler -Werror)
NVCCFLAGS = $(nvcc_options) --threads 0 \
	$(foreach arch,$(CUDA_ARCH),-gencode arch=compute_$(arch)$(comma)code=sm_$(arch)) \
	-gencode arch=compute_$(lastword $(CUDA_ARCH)),code=compute_$(lastword $(CUDA_ARCH))

# For C files that include gpu.h, and for linking them with the C compiler.  A
# toolkit that is installed in /usr is on the compiler's own paths.
CUDA_CPPFLAGS = -Icuda $(if $(filter-out /usr,$(cuda_root)),-isystem $(cuda_root)/include)
CUDA_LIBS = $(addprefix -L,$(wildcard $(cuda_root)/lib64 $(cuda_root)/lib)) \
	-lcudart_static -lstdc++ -lpthread -ldl -lrt -lm

GPU_LIB = build/libhashpart_gpu.a

$(GPU_LIB): $(patsubst %.cu,build/%.o,$(wildcard cuda/*.cu))
	rm -f $@
	$(AR) crs $@ $^

# Any CUDA source in the tree: dir/name.cu becomes build/dir/name.o.
build/%.o: %.cu build/nvcc.flags
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) -MMD -MP -MF $@.nvcc.d -c -o $@ $<

-include $(wildcard build/*/*.nvcc.d build/*/*/*.nvcc.d)

# Touched only when the command changes.
build/nvcc.flags: check-nvcc-flags
	@mkdir -p $(@D)
	@echo '$(NVCC) $(NVCCFLAGS)' | cmp -s - $@ || echo '$(NVCC) $(NVCCFLAGS)' >$@

.PHONY: check-nvcc-flags
endif
