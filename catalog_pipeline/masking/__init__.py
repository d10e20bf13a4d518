"""The masking job: the catalog and a policy turn files into checked, masked copies."""
