PYTHON ?= python3
BIN := .venv/bin
OHIF := .tools/ohif/package/dist/index.html
CONDA := .tools/conda/bin/helm
TEST_PACKAGES := chromium dcmtk dicom3tools git iproute2 libpixelmed-java orthanc orthanc-dicomweb \
	default-jre-headless openssl poppler-utils postgresql prometheus rabbitmq-server systemd
CONDA_PACKAGES := docker-compose etcd kubernetes-client kubernetes-helm kubernetes-server seaweedfs
# Orthanc cannot be bound to one address, so its tests get a network that has only loopback.
# They may mount there too, for a disk that can be filled.
LOOPBACK_ONLY ?= unshare -rnm sh -c 'ip link set lo up && exec "$$@"' --
# One more process than cores, since many tests wait for a server.
PYTEST := env OMP_NUM_THREADS=1 $(BIN)/pytest -n 3

.PHONY: setup demo test test-installs test-product quick speed faults lint test-tools protos

setup: .venv/.installed
	@$(BIN)/pillion models fetch || echo "Going on without chest, skin, histology and tumor type."
	$(BIN)/python -m pillion_inference.warming

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[inference,dev]'
	touch $@

demo: setup
	$(BIN)/pillion demo $(if $(STUDY),"$(STUDY)")

test: setup test-tools lint
	$(MAKE) --jobs 2 --keep-going --output-sync test-installs test-product

test-installs:
	OMP_NUM_THREADS=1 $(BIN)/pytest -m install

test-product:
	$(LOOPBACK_ONLY) $(PYTEST) -m 'not install' --durations 10

quick: setup lint
	$(PYTEST) -m 'not slow and not install'

speed: setup test-tools
	$(LOOPBACK_ONLY) $(BIN)/python -m benchmarks

faults: setup test-tools
	$(LOOPBACK_ONLY) $(BIN)/python -m benchmarks.faults machine
	$(LOOPBACK_ONLY) $(BIN)/python -m benchmarks.faults cluster

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test-tools:
	scripts/install-debian-packages $(TEST_PACKAGES) $(if $(shell command -v npm),,npm)
	$(MAKE) $(OHIF) $(CONDA)

$(CONDA):
	scripts/install-conda-packages .tools/conda $(CONDA_PACKAGES)

$(OHIF):
	mkdir -p .tools/ohif
	cd .tools/ohif && tar -xmzf "$$(npm pack --silent @ohif/app@3.13.2)"

protos: setup
	$(BIN)/python -m grpc_tools.protoc -Ipillion_protos=protos/pillion/worker/v1 \
		--python_out=protos --pyi_out=protos --grpc_python_out=protos \
		protos/pillion/worker/v1/worker.proto
