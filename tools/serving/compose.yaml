# The stock server on a folder of exports. It moves to each new version as it appears.
name: introvnmt
services:
  serving:
    image: tensorflow/serving:2.20.0  # for x86-64 with AVX; on Apple silicon use `introvnmt serve`
    command:
      - --model_config_file=/config/models.config
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
      # The default of 30 s would cut a call short of the client's own timeout.
      - --rest_api_timeout_in_ms=120000
      # A request holds a thread until it is answered, so a batch of 64 needs at least 64.
      - --rest_api_num_threads=128
      - --grpc_max_threads=128
    init: true  # The image's entry point is a shell script, which would ignore `docker stop`.
    ports:  # loopback, since the server has no passwords
      - 127.0.0.1:8500:8500  # gRPC
      - 127.0.0.1:8501:8501  # REST
    volumes:
      - type: bind
        source: ${EXPORT_DIR:-../../models/introvnmt}
        target: /models/introvnmt
        read_only: true
        bind: {create_host_path: false}  # a mistyped folder is an error, not an empty server
      - ./models.config:/config/models.config:ro
      - ./batching.config:/config/batching.config:ro
    restart: unless-stopped
