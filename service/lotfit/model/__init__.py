"""The mathematics, with no database, queue or file. `assembly.Model` joins a model's five parts."""
