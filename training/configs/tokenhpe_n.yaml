# TokenHPE-N as in the paper, protocol 1.
base: tokenhpe_e
architecture: {regions: 9}
