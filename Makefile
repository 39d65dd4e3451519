# Each target sets up what it needs. scripts/with-ros says how, and what can be changed.

ROS := scripts/with-ros
TESTS := EXTRAS=test $(ROS)

.PHONY: demo test test-gazebo bench lint build shell check-installs

demo:
	@$(ROS) scripts/demo

test:
	$(TESTS) pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-gazebo:
	$(TESTS) scripts/with-gazebo pytest test/gazebo $(ARGS)

bench:
	$(TESTS) $(if $(filter gazebo,$(NAME)),scripts/with-gazebo) qual_learner bench $(NAME) $(ARGS)

lint:
	EXTRAS="test lint" $(ROS) scripts/lint

build:
	@$(ROS) true

shell:
	@$(ROS) bash

check-installs:
	scripts/check-installs
