kind: reference
quality: null # 0 to 1; a list is ranked
