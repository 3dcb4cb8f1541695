# A detector of pytorch-ood (an extra). Give its options as +detector.NAME=VALUE.
name: pytorch_ood
method: EnergyBased
