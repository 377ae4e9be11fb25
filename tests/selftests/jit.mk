# SPDX-License-Identifier: GPL-2.0
# The program that test_stacks_jit.py runs in a JVM. A guest for arm64 has none.

ifeq ($(MACHINE),x86_64)
all: $(OUTPUT)/jit/Reader.class
endif

$(OUTPUT)/jit/Reader.class: $(TOP)/tests/fixtures/jit/Reader.java
	javac -d $(@D) $<

# One for each version that scripts/dotnet.sh has been asked to fetch.
ifeq ($(MACHINE),x86_64)
DOTNETS := $(shell $(TOP)/scripts/dotnet.sh)
all: $(foreach home,$(DOTNETS),$(OUTPUT)/jit/$(notdir $(home:/root/lib/dotnet=))/Reader.dll)
endif

$(OUTPUT)/jit/dotnet-%/Reader.dll: home = $(filter %/$(notdir $(@D))/root/lib/dotnet,$(DOTNETS))
$(OUTPUT)/jit/dotnet-%/Reader.dll: $(TOP)/tests/fixtures/jit/Reader.cs
	mkdir -p $(@D)
	echo '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "$*.0.0"}}}' \
		>$(@D)/Reader.runtimeconfig.json
	DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_EnableDiagnostics=0 $(home)/dotnet \
		$(home)/sdk/*/Roslyn/bincore/csc.dll -nologo -out:$@ $< \
		$(addprefix -r:,$(wildcard $(home)/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll))
