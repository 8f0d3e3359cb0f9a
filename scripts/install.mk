# The Makefile's targets for installing and for making a release. The tools find lib/ and share/ from their own
# place, so the installed tree may be moved.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*TDFOLD_VERSION "\(.*\)"/\1/p' common/base/common.h)
COMPLETIONS = $(TOOLS:$(BUILD)/bin/%=$(BUILD)/completions/%)

.PHONY: install uninstall dist

# bash loads a command's completion from a file of that name.
$(COMPLETIONS): scripts/completion.bash
	@mkdir -p $(@D)
	cp $< $@

all: $(COMPLETIONS)

# Calls its argument with each mode, folder and list of files, so that both targets below read one list.
define FOR_EACH_PLACE
$(call $1,755,bin,$(TOOLS))
$(call $1,644,lib/tdfold,$(CUDA_LIBRARY))
$(call $1,644,share/tdfold/models,$(filter-out %.mk,$(call FILES_IN,models)))
$(foreach n,1 5 7,$(call $1,644,share/man/man$n,$(wildcard man/*.$n))
)
$(call $1,644,share/bash-completion/completions,$(COMPLETIONS))
$(call $1,644,share/doc/tdfold,README.md CHANGELOG.md LICENSE)
$(call $1,644,share/doc/tdfold/docs,$(call FILES_IN,docs))
$(call $1,755,share/doc/tdfold/examples/cluster,$(call FILES_IN,examples/cluster))
endef
FILES_IN = $(shell find $1 -maxdepth 1 -type f)
PUT = $(if $(wildcard $3),install -D -m $1 -t "$(DESTDIR)$(PREFIX)/$2" $3)
REMOVE = rm -f $(foreach file,$(notdir $3),"$(DESTDIR)$(PREFIX)/$2/$(file)")

install: all
	$(call FOR_EACH_PLACE,PUT)

# Models that the user put beside ours stay.
uninstall:
	$(call FOR_EACH_PLACE,REMOVE)
	for own in lib/tdfold share/tdfold share/doc/tdfold; do \
	    test ! -d "$(DESTDIR)$(PREFIX)/$$own" || find "$(DESTDIR)$(PREFIX)/$$own" -type d -empty -delete; \
	done

# The last commit, so the same commit always gives the same bytes.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=tdfold-$(VERSION)/ -o $(BUILD)/tdfold-$(VERSION).tar.gz HEAD
