# The stock server on a folder of exports. It moves to each new version as it appears.
name: introvnmt
services:
  serving:
    image: tensorflow/serving:2.20.0
    command:
      - --model_config_file=/config/models.config
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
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
