# Trains a table parser from nothing, in a few seconds:
#
#   python3 examples/table_qa/make_tables.py build/table-qa
#   build/quadriga train examples/table_qa/run.yaml
task: table-qa
train_file: build/table-qa/train.tsv
validation_file: build/table-qa/dev.tsv
output_dir: build/table-qa/parser

# cuda_device: [1, 2]  # two GPUs give the same losses
global_batch_size: 32
num_train_epochs: 12
optim: sgd
learning_rate: 0.1
sgd_momentum: 0.9
logging_strategy: epoch
