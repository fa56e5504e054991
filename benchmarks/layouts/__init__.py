"""The same programs in other layouts, to show that comments and layout never change a finding."""
