# An image that holds its model. From the repository's root:
#   docker build --build-context export=models/introvnmt --tag introvnmt tools/serving
# Run it with --init, or `docker stop` waits 10 s and then kills it.
FROM tensorflow/serving:2.20.0

COPY models.config batching.config /config/
COPY --from=export . /models/introvnmt/

# The image's entry point hands these to tensorflow_model_server. compose.yaml explains them.
CMD ["--model_config_file=/config/models.config", "--enable_batching=true", "--batching_parameters_file=/config/batching.config", "--rest_api_timeout_in_ms=120000", "--rest_api_num_threads=128", "--grpc_max_threads=128"]
