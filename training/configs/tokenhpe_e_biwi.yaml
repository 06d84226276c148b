# TokenHPE-E under protocol 2 (Table III). Score it with `evaluate --dataset biwi_test`.
base: tokenhpe_e
data: {dataset: biwi_train, root: data/BIWI}
training_data: BIWI, 17 of its 24 sequences
licence: Non-commercial research only, as BIWI
