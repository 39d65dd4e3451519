# Each target sets up what it needs. scripts/with-ros says how, and what can be changed.

ROS := scripts/with-ros
TESTS := EXTRAS=test $(ROS)
# A sourced ROS brings a pytest of its own, whose script would not see our virtual environment.
PYTEST := $(if $(ROS_DISTRO),python3 -m pytest,pytest)

.PHONY: demo test test-gazebo bench lint build shell check-installs

demo:
	@$(ROS) scripts/demo

test:
	$(TESTS) $(PYTEST) --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-gazebo:
	$(TESTS) scripts/with-gazebo $(PYTEST) test/gazebo $(ARGS)

# The benches in benchmarks/ are not installed, so they run from the source.
bench:
ifneq ($(wildcard benchmarks/$(NAME)/__main__.py),)
	EXTRAS="test bench" $(ROS) env PYTHONSAFEPATH= python3 -m benchmarks.$(NAME) $(ARGS)
else
	$(TESTS) $(if $(filter gazebo,$(NAME)),scripts/with-gazebo) qual_learner bench $(NAME) $(ARGS)
endif

lint:
	scripts/lint

build:
	@$(ROS) true

shell:
	@$(ROS) bash

check-installs:
	scripts/check-installs
